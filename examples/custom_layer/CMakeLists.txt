cmake_minimum_required(VERSION 3.22)
project(custom_layer LANGUAGES CXX)

find_package(demitasse 0.1 REQUIRED)
add_executable(custom_layer main.cpp)
target_link_libraries(custom_layer PRIVATE demitasse::demitasse)
