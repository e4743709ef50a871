add_executable(time_step time_step.cpp)
target_link_libraries(time_step PRIVATE demitasse::demitasse gflags::gflags)

add_executable(situation_step situation_step.cpp)
target_link_libraries(situation_step PRIVATE demitasse::demitasse gflags::gflags)

add_executable(detection_step detection_step.cpp)
target_link_libraries(detection_step PRIVATE demitasse::demitasse gflags::gflags)

add_executable(sweep_layers sweep_layers.cpp)
target_link_libraries(sweep_layers PRIVATE demitasse::demitasse gflags::gflags)
