"""libdarknet.so, as a C program uses it."""

import shutil
from pathlib import Path

import pytest

from darknet_support import write_data_set, write_detector
from pycaffe_support import BUILD, ROOT, run, write

pytestmark = pytest.mark.usefixtures("scratch")

START = """
#include <darknet.h>
void show(detection* all, int count) {
  for (detection* d = all; d < all + count; ++d) {
    printf("%.0f %.0f %.0f %.0f: %.2f", d->bbox.x, d->bbox.y, d->bbox.w, d->bbox.h, d->objectness);
    for (int c = 0; c < d->classes; ++c) printf(" %.2f", d->prob[c]);
    printf(d->uc ? " +- %.2f\\n" : "\\n", d->uc ? d->uc[0] : 0);
  }
}
int main() {
  int count = 0;
  cuda_set_device(-1);
"""


def run_c(body, status=0):
    """The library is copied beside the program, as users do."""
    write_data_set()
    shutil.copy(BUILD / "lib/libdarknet.so", ".")
    source = write("main.c", START + body + "}")
    run("cc", source, "-I", ROOT / "compat/darknet", "-L.", "-ldarknet", f"-Wl,-rpath,{Path.cwd()}")
    return run("./a.out", status=status)


DETECT = """
  network* net = load_network_custom("net.cfg", "net.weights", 0, 1);
  image wide = load_image_color("7.png", 128, 64);
  network_predict_image_letterbox(net, wide);
  detection* all = get_network_boxes(net, wide.w, wide.h, .25, .5, 0, 0, &count, 1);
  show(all, count);
  free_detections(all, count);
  free_image(wide);
  free_network_ptr(net);
  free(net);
"""


@pytest.mark.parametrize(
    ("head", "entries", "line"),
    [
        ("yolo", (0, 0, 0, 0, 0, -9, 0.5, 9), "64 32 48 48: 0.50 0.00 0.31 0.50"),
        ("region", (0, 0, -3, -3, 9, 0.1, 0.5, 0.9), "64 32 76 76: 1.00 0.00 0.50 0.90"),
        ("Gaussian_yolo", (0,) * 8 + (9, -9, 0.5, 9), "64 32 48 48: 1.00 0.00 0.31 0.50 +- 0.50"),
    ],
)
def test_each_head_gives_its_boxes_back_through_the_letterbox(head, entries, line):
    write_detector(head=head, entries=entries)
    assert run_c(DETECT).stdout == line + "\n"


def test_a_batch_names_and_the_second_interface():
    write_detector()
    printed = run_c("""
      network* net = load_network("net.cfg", "net.weights", 0);
      det_num_pair* pairs = network_predict_batch(net, make_image(32, 64, 3), 2, 320, 32, .7, 0, 0, 0, 0);
      show(pairs[1].dets, pairs[1].num);
      free_batch_detections(pairs, 2);
      static bbox_t_container found;
      init("net.cfg", "net.weights", -1, 1);
      count = detect_image("7.png", &found);
      bbox_t box = found.candidates[0];
      printf("%d %s %d %d %d", count, get_metadata("obj.data").names[box.obj_id], box.x, box.w, dispose());
    """).stdout
    assert printed == "160 16 120 12: 1.00 0.00 0.00 1.00\n1 bird 10 12 1"


def test_suppression_zeroes_the_losers():
    printed = run_c("""
      float scores[3][2] = {{.5, .9}, {.8, .3}, {.4, 0}};
      detection all[3] = {{{9, 9, 4, 4}, 2, 0, scores[0], 0, .6}, {{9, 9, 4, 5}, 2, 0, scores[1], 0, .7},
                          {{1, 1, 4, 4}, 2, 0, scores[2], 0, .1}};
      do_nms_sort(all, 3, 2, .45);
      show(all, 3);
      do_nms_obj(all, 3, 2, .45);
      show(all + 1, 1);
    """).stdout
    assert printed.splitlines() == [
        "9 9 4 4: 0.60 0.00 0.90",
        "9 9 4 5: 0.70 0.80 0.00",
        "1 1 4 4: 0.10 0.40 0.00",
        "9 9 4 4: 0.00 0.00 0.00",
    ]


def test_an_error_ends_the_program_with_its_message():
    write_detector()
    Path("net.weights").write_bytes(Path("net.weights").read_bytes()[:-4])
    assert "Error: net.cfg:8" in run_c(DETECT, status=1).stderr
