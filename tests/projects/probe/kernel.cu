#include <cmath>
#include <cublas_v2.h>
#include <cuda.h>

__global__ void kernel(float * x) { *x = rsqrtf(*x); }

int launch() {
    cublasHandle_t handle;
    kernel<<<1, 1>>>(nullptr);
    return cublasCreate(&handle) + cuInit(0);
}
