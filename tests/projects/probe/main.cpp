#include <cstdio>

int launch();

int main(int count, char **) {
    std::printf("version: %s\n", VERSION);
#ifdef WITH_CUDA
    if (count == 1) {
        return launch();
    }
#endif
    return 0;
}
