add_executable(train_step train_step.cpp)
target_link_libraries(train_step PRIVATE demitasse::demitasse gflags::gflags)
