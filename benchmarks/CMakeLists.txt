add_executable(time_step time_step.cpp)
target_link_libraries(time_step PRIVATE demitasse::demitasse gflags::gflags)
