/* Stands in for the driver's library, so that programs which link it can start. It finds no device. */
int cuInit(unsigned flags) { return 100; }
