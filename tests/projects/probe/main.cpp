#include <cstdio>
#include <string>

int launch();
int serve(int port);

int main(int count, char ** words) {
    std::printf("version: %s\n", VERSION);
    if (count == 2 && std::string(words[1]) == "--help") {
        std::puts("--temp N\n--top-p N\n--top-k N\n--split-mode MODE\n--spec-type TYPE\n--embeddings");
    }
#ifdef WITH_CUDA
    if (count == 1) {
        return launch();
    }
#endif
    for (int index = 1; index < count - 1 && std::string(words[count - 1]) != "--version"; index++) {
        if (std::string(words[index]) == "--port") {
            return serve(std::stoi(words[index + 1]));
        }
    }
    return 0;
}
