/* Stands in for the driver's library. Nothing is computed: a clock advances as the card in SIMULATED_CARD would take.
 * SIMULATED_CARD is "FP16-TFLOPS FP32-accumulate-TFLOPS FP32-TFLOPS copy-GB/s"; without it there is no device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double fp16, fp16_fp32, fp32, copy_rate, now;

typedef struct { double flops_per_thread, tflops; } kernel;

static int count(const char * text, const char * word) {
    int found = 0;
    for (; (text = strstr(text, word)); text++) found++;
    return found;
}

int cuInit(unsigned flags) {
    const char * card = getenv("SIMULATED_CARD");
    if (card && !strcmp(card, "crash")) abort();
    return card && sscanf(card, "%lf %lf %lf %lf", &fp16, &fp16_fp32, &fp32, &copy_rate) == 4 ? 0 : 100;
}

/* The work is counted from the PTX, so a wrong count in the probe gives a wrong rate. */
int cuModuleLoadData(kernel ** module, const char * ptx) {
    *module = malloc(sizeof(kernel));
    (*module)->flops_per_thread = (count(ptx, "m16n8k16") * 4096 + count(ptx, "m16n8k8") * 2048) / 32 + count(ptx, "fma.rn") * 2;
    (*module)->tflops = strstr(ptx, "fma.rn") ? fp32 : strstr(ptx, "col.f32") ? fp16_fp32 : fp16;
    return 0;
}

int cuLaunchKernel(kernel * k, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty, unsigned tz,
                   unsigned shared, void * stream, void ** parameters, void ** extra) {
    now += k->flops_per_thread * *(unsigned *) parameters[1] * blocks * threads / (k->tflops * 1e12);
    return 0;
}

int cuModuleGetFunction(kernel ** function, kernel * module, const char * name) { *function = module; return 0; }
int cuMemcpyHtoDAsync_v2(void * to, void * from, size_t size, void * stream) { now += size / (copy_rate * 1e9); return 0; }
int cuMemcpyDtoHAsync_v2(void * to, void * from, size_t size, void * stream) { now += size / (copy_rate * 1e9); return 0; }
int cuEventCreate(double ** event, unsigned flags) { *event = malloc(sizeof(double)); return 0; }
int cuEventRecord(double * event, void * stream) { *event = now; return 0; }
int cuEventElapsedTime(float * milliseconds, double * start, double * end) { *milliseconds = (*end - *start) * 1e3; return 0; }
int cuDeviceGetAttribute(int * value, int attribute, int device) { *value = 28; return 0; }
int cuGetErrorString(int code, const char ** text) { *text = "no CUDA-capable device is detected"; return 0; }
int cuDeviceGet() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuMemAlloc_v2() { return 0; }
int cuMemAllocHost_v2() { return 0; }
int cuEventSynchronize() { return 0; }
