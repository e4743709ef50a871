cmake_minimum_required(VERSION 3.22)
project(caffe_layer LANGUAGES CXX)

find_package(Caffe REQUIRED)
caffe_add_layer_plugin(gain gain_layer.cpp gain_layer.cu gain.proto)
