# Takes llama.cpp's options and has its shape (a server, and kernels in a library that links cuBLAS and the driver),
# but builds in seconds.
cmake_minimum_required(VERSION 3.18)
project(probe C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
option(GGML_CUDA "" OFF)
set(PROBE_VERSION "1" CACHE STRING "")
set(PROBE_PAUSE "0" CACHE STRING "Seconds that the build should take at least")

add_executable(llama-server main.cpp server.cpp)
target_compile_definitions(llama-server PRIVATE VERSION="${PROBE_VERSION}")
add_custom_command(TARGET llama-server PRE_LINK COMMAND sleep ${PROBE_PAUSE} COMMAND id -un)

if(GGML_CUDA)
    find_package(CUDAToolkit REQUIRED)
    enable_language(CUDA)
    add_library(ggml-cuda kernel.cu)
    target_link_libraries(ggml-cuda PRIVATE CUDA::cudart CUDA::cublas CUDA::cublasLt CUDA::cuda_driver)
    target_compile_definitions(llama-server PRIVATE WITH_CUDA)
    target_link_libraries(llama-server PRIVATE ggml-cuda)
endif()

if(GGML_CUDA_NCCL)
    find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED)
    find_library(NCCL_LIBRARY nccl REQUIRED)
    target_link_libraries(llama-server PRIVATE -Wl,--no-as-needed ${NCCL_LIBRARY})
endif()
