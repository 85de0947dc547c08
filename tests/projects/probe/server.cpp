// As much of llama-server's API as the roles ask for. Its one answer is the build's version.
#include <cstdlib>
#include <netinet/in.h>
#include <string>
#include <unistd.h>

int serve(int port) {
    if (const char * seconds = std::getenv("PROBE_LOAD_SECONDS")) {
        sleep(std::atoi(seconds));
    }
    const int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_ANY)}, {}};
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listener, reinterpret_cast<const sockaddr *>(&address), sizeof address) || listen(listener, 8)) {
        return 1;
    }
    const std::string body =
        R"({"choices": [{"message": {"content": "version )" VERSION R"("}}], "usage": {"completion_tokens": 2}})";
    const std::string reply = "HTTP/1.0 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
    for (char request[4096];;) {
        const int client = accept(listener, nullptr, nullptr);
        read(client, request, sizeof request);
        send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
        shutdown(client, SHUT_WR);
        while (read(client, request, sizeof request) > 0) {}
        close(client);
    }
}
