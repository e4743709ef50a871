/* The C interface of AlexeyAB's Darknet, for inference. An error prints its message and ends the process with status 1,
 * since the interface has no way to return one. One thread at a time may use a network. */
#ifndef DEMITASSE_DARKNET_H
#define DEMITASSE_DARKNET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The centre and the size. */
typedef struct box {
  float x, y, w, h;
} box;

/* Planes of RGB or grey, from 0 to 1. */
typedef struct image {
  int w, h, c;
  float* data;
} image;

typedef struct metadata {
  int classes;
  char** names;
} metadata;

typedef struct detection {
  box bbox;
  int classes;
  int best_class_idx; /* Only a [region] sets it, to -1 if no class passes. */
  float* prob;        /* A score for each class, or 0 where that does not exceed the threshold. */
  float* mask;
  float objectness;
  int sort_class;
  float* uc; /* The four uncertainties of a Gaussian head, or null. */
  int points;
  float* embeddings;
  int embedding_size;
  float sim;
  int track_id;
} detection;

typedef struct det_num_pair {
  int num;
  detection* dets;
} det_num_pair;

/* The fields that wrappers read lie where Darknet has them. */
typedef struct network {
  int n;
  int batch;
  char unused[268];
  int h, w, c;
  char also_unused[368];
  void* implementation;
} network;

/* `weights` may be null or empty. The block comes from calloc, and free_network_ptr frees only what it points to. */
network* load_network_custom(const char* cfg, const char* weights, int clear, int batch);
network* load_network(const char* cfg, const char* weights, int clear);
void free_network_ptr(network* net);
int network_width(network* net);
int network_height(network* net);
void set_batch_network(network* net, int batch);
void reset_rnn(network* net);
metadata get_metadata(const char* data_file);

void cuda_set_device(int gpu); /* A negative number stands for the CPU. The default is a GPU, if one is usable. */
void init_cpu(void);

image make_image(int w, int h, int c);
void free_image(image picture);
void copy_image_from_bytes(image picture, const char* interleaved);
image load_image_color(const char* path, int w, int h); /* It is stretched to w x h, unless either is 0. */
image resize_image(image picture, int w, int h);
image letterbox_image(image picture, int w, int h);
void rgbgr_image(image picture);

/* These return the last section's top, which the next pass overwrites. */
float* network_predict_ptr(network* net, const float* input);
float* network_predict_image(network* net, image picture);
float* network_predict_image_letterbox(network* net, image picture);

/* These return the first row's candidates, before suppression. `hier` and `map` would apply to a tree of classes. */
detection* get_network_boxes(network* net, int w, int h, float thresh, float hier, int* map, int relative, int* count,
                             int letter);
detection* make_network_boxes(network* net, float thresh, int* count);
det_num_pair* network_predict_batch(network* net, image batch, int rows, int w, int h, float thresh, float hier, int* map,
                                    int relative, int letter);

/* These zero the scores of the boxes that lose, and reorder the array. */
void do_nms_sort(detection* dets, int count, int classes, float thresh);
void do_nms_obj(detection* dets, int count, int classes, float thresh);
void diounms_sort(detection* dets, int count, int classes, float thresh, int kind, float beta);

void free_detections(detection* dets, int count);
void free_batch_detections(det_num_pair* pairs, int rows);
void free_ptrs(void** blocks, int count);

/* The second interface holds one net for the whole process. */

typedef struct bbox_t {
  unsigned int x, y, w, h; /* The left, the top and the size, in pixels. */
  float prob;
  unsigned int obj_id, track_id, frames_counter;
  float x_3d, y_3d, z_3d;
} bbox_t;

typedef struct bbox_t_container {
  bbox_t candidates[1000];
} bbox_t_container;

int init(const char* cfg, const char* weights, int gpu, int batch);
int detect_image(const char* path, bbox_t_container* found);
int detect_mat(const unsigned char* encoded, size_t length, bbox_t_container* found);
int dispose(void);
int get_device_count(void);
int get_device_name(int gpu, char* name); /* `name` needs room for 256 bytes. */
bool built_with_cuda(void);
bool built_with_cudnn(void);
bool built_with_opencv(void);

#ifdef __cplusplus
}
#endif
#endif
