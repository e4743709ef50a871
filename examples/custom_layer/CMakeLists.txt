cmake_minimum_required(VERSION 3.22)
project(custom_layer LANGUAGES CXX)

find_package(demitasse 0.2 REQUIRED)

# A program with a layer of its own.
add_executable(custom_layer main.cpp)
target_link_libraries(custom_layer PRIVATE demitasse::demitasse)

# A plugin, and its test.
demitasse_add_plugin(snake snake_layer.cpp snake.proto)
add_executable(snake_test snake_test.cpp)
target_link_libraries(snake_test PRIVATE demitasse::layer_test)
