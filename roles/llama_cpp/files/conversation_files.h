// The files of keep_conversations. This part knows nothing of llama.cpp.
//
// A conversation is two files. NAME.slot is llama.cpp's own. NAME.tokens has that file's checksum, the time that a
// token took to compute, and the tokens. NAME is a hash of the weights and settings, and then one of NAME.tokens.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <optional>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace conversations {

namespace fs = std::filesystem;

constexpr size_t MOST_KEPT = 100;
// However large the limit is, the host keeps this much of its disk.
constexpr uintmax_t SPARED_BYTES = 1ull << 30;

inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline std::string hash_of(std::string_view bytes) {
    return std::to_string(std::hash<std::string_view>{}(bytes));
}

inline std::string content_of(const fs::path & file) {
    std::ostringstream content;
    content << std::ifstream(file, std::ios::binary).rdbuf();
    return content.str();
}

// Tells a file, with the other parts of a split model, from any that has had or will have its name.
inline std::string version_of(const std::string & path) {
    std::smatch split;
    const int parts = std::regex_match(path, split, std::regex("(.*-)00001(-of-([0-9]{5})\\.gguf)")) ? std::stoi(split[3]) : 1;
    std::ostringstream version;
    for (int part = 1; part <= parts; part++) {
        const std::string name = split.empty() ? path : split.str(1) + std::to_string(100000 + part).substr(1) + split.str(2);
        struct stat file;
        if (stat(name.c_str(), &file) == 0 && S_ISREG(file.st_mode)) {
            // Unlike the time of modification, that of the last change cannot be copied or set. Files may share it, though.
            version << ' ' << fs::canonical(name) << ' ' << file.st_ino << ' ' << file.st_size << ' ' << file.st_ctim.tv_sec << '.' << file.st_ctim.tv_nsec;
        }
    }
    return version.str();
}

// A hash of this process's flags and of the files that they name, less the flags that leave a saved state valid.
inline std::string settings_hash(const std::regex & harmless) {
    const std::regex flag("--?([A-Za-z][-.\\w]*)");
    std::istringstream words(content_of("/proc/self/cmdline"));
    std::vector<std::string> groups;
    bool counts = false;
    for (std::string word; std::getline(words, word, '\0');) {
        // std::regex would overflow the stack on a long value, such as a chat template.
        if (std::smatch name; word.size() < 100 && std::regex_match(word, name, flag)) {
            if ((counts = !std::regex_match(name.str(1), harmless))) {
                groups.push_back(word);
            }
        } else if (counts) {
            std::set<std::string> paths = { word };
            // As in --lora-scaled a.gguf:0.5,b.gguf:1.
            std::istringstream items(word);
            for (std::string item; std::getline(items, item, ',');) {
                paths.insert({ item, item.substr(0, item.rfind(':')) });
            }
            groups.back() += '\0' + word;
            for (const auto & path : paths) {
                groups.back() += path.size() < 4096 && path[0] == '/' ? version_of(path) : "";
            }
        }
    }
    std::sort(groups.begin(), groups.end());
    std::string all;
    for (const auto & group : groups) {
        all += group + '\n';
    }
    return hash_of(all);
}

// Gives nothing if the file cannot be read, or if its pace shows that reading would take more than `seconds`.
inline std::optional<uint64_t> checksum_of(const fs::path & path, double seconds) {
    constexpr size_t READERS = 4, CHUNK = 1 << 20;
    const double start = now(), size = fs::file_size(path);
    const auto read_every_fourth = [&](size_t first) -> std::optional<uint64_t> {
        std::ifstream file(path, std::ios::binary);
        std::string chunk(CHUNK, 0);
        uint64_t sum = first;
        for (size_t offset = first * CHUNK; offset < size; offset += READERS * CHUNK) {
            const size_t length = std::min<size_t>(CHUNK, size - offset);
            const double spent  = now() - start;
            if (!file.seekg(offset).read(chunk.data(), length) || (spent > 0.5 && spent * size > seconds * offset)) {
                return {};
            }
            sum = sum * 1099511628211 + std::hash<std::string_view>{}({ chunk.data(), length });
        }
        return sum;
    };
    std::vector<std::future<std::optional<uint64_t>>> readers;
    for (size_t first = 0; first < READERS; first++) {
        readers.push_back(std::async(std::launch::async, read_every_fourth, first));
    }
    uint64_t total = 0;
    for (auto & reader : readers) {
        const auto sum = reader.get();
        if (!sum) {
            return {};
        }
        total = total * 31 + *sum;
    }
    return total;
}

struct head {
    uint64_t checksum;
    double   seconds_per_token;
};

struct entry : head {
    fs::path             slot_file;
    std::vector<int32_t> packed_tokens;
};

inline void remove(fs::path slot_file) {
    fs::remove(slot_file);
    fs::remove(slot_file.replace_extension(".tokens"));
}

struct folder {
    fs::path    path;
    uintmax_t   limit;
    std::regex  harmless;
    std::string settings;  // as they were before the model was loaded

    // The launcher sets these variables for an instance that keeps its conversations.
    static std::optional<folder> from_environment() {
        const char * path     = getenv("GPUFLEET_CONVERSATIONS");
        const char * limit    = getenv("GPUFLEET_CONVERSATIONS_BYTES");
        const char * harmless = getenv("GPUFLEET_CONVERSATIONS_HARMLESS");
        if (!path || !limit || !harmless) {
            return {};
        }
        return folder{ path, std::stoull(limit), std::regex(harmless), settings_hash(std::regex(harmless)) };
    }

    // A file that was replaced since the start may or may not be the one that is loaded.
    bool is_current() const { return settings_hash(harmless) == settings; }

    std::string prefix(const std::string & adapters) const { return hash_of(settings + adapters) + "-"; }

    std::vector<entry> entries(const std::string & adapters) const {
        std::vector<entry> found;
        mkdir(path.c_str(), 0700);  // each time, since `make prune` removes it
        for (fs::path file : fs::directory_iterator(path)) {
            if (file.extension() != ".tokens" || file.filename().string().rfind(prefix(adapters), 0) != 0) {
                continue;
            }
            const std::string content  = content_of(file);
            const bool        is_whole = content.size() > sizeof(head) && file.stem() == prefix(adapters) + hash_of(content);
            if (!fs::exists(file.replace_extension(".slot")) || !is_whole) {
                conversations::remove(file);
                continue;
            }
            entry one{ {}, file, std::vector<int32_t>((content.size() - sizeof(head)) / sizeof(int32_t)) };
            memcpy(static_cast<head *>(&one), content.data(), sizeof(head));
            memcpy(one.packed_tokens.data(), content.data() + sizeof(head), one.packed_tokens.size() * sizeof(int32_t));
            found.push_back(std::move(one));
        }
        return found;
    }

    // Removes those that were used longest ago, and before `since`. It removes none if that would not be enough.
    bool make_room(uintmax_t bytes, fs::file_time_type since) const {
        std::set<std::pair<fs::file_time_type, fs::path>> slots;
        uintmax_t total = 0, removable = 0;
        for (const auto & file : fs::directory_iterator(path)) {
            total += file.file_size();
            if (file.path().extension() == ".slot" && file.last_write_time() < since) {
                slots.insert({ file.last_write_time(), file.path() });
                removable += file.file_size();
            }
        }
        const uintmax_t disk = fs::space(path).available + total;
        const uintmax_t room = std::min(limit, disk - std::min(disk, SPARED_BYTES));
        if (total - removable + bytes > room) {
            return false;
        }
        while (total + bytes > room || slots.size() >= MOST_KEPT) {
            total -= fs::file_size(slots.begin()->second);
            conversations::remove(slots.extract(slots.begin()).value().second);
        }
        return true;
    }

    // `write` has llama.cpp write at most `bytes` to a path, and says whether it did.
    template <typename Write>
    bool add(const std::string & adapters, std::string_view tokens, double seconds_per_token, uintmax_t bytes,
             fs::file_time_type since, Write write) const {
        // The models of a shelf share the folder and its limit.
        struct lock {
            int file;
            ~lock() { close(file); }
        } held{ open(path.c_str(), O_RDONLY | O_CLOEXEC) };
        flock(held.file, LOCK_EX);

        const fs::path part = path / "saving.part";
        fs::remove(part);
        const bool is_written = make_room(bytes + sizeof(head) + tokens.size(), since) && write(part);
        const auto checksum   = is_written ? checksum_of(part, 3600) : std::nullopt;
        if (!checksum) {
            fs::remove(part);
            return false;
        }
        const head        start{ *checksum, seconds_per_token };
        const std::string content = std::string(reinterpret_cast<const char *>(&start), sizeof(head)).append(tokens);
        const std::string name    = prefix(adapters) + hash_of(content);
        fs::rename(part, path / (name + ".slot"));
        std::ofstream(part, std::ios::binary) << content;
        fs::rename(part, path / (name + ".tokens"));
        return true;
    }
};

}  // namespace conversations
