obj-m := gpu_unlock.o
