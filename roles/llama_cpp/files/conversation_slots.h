// keep_conversations inside llama-server: save the slots when it ends, and restore one when a request goes on with it.
//
// Only the server's own process knows these two moments. The router ends a model without notice, and hands the waiting
// request to the next one as soon as that is loaded.
#pragma once

#include "conversation_files.h"

struct kept_conversations {
    static constexpr size_t FEWEST_TOKENS = 64;
    // Two states that share this much are of one conversation, since a template may leave out the end of a reply.
    static constexpr double SAME_CONVERSATION = 0.98;
    // A process is killed 18 to 20 s after it is told to end.
    static constexpr double SAVING_SECONDS = 8;
    // From the page cache into a slot.
    static constexpr double RESTORED_BYTES_A_SECOND = 2.5e9;

    static inline const std::optional<conversations::folder> folder = conversations::folder::from_environment();

    template <typename Server> static void save(Server & server) {
        if (folder && !server.sleeping) {
            at_no_cost_but_the_cache([&] { save_all(server); });
        }
    }

    template <typename Server, typename Slot> static void restore(Server & server, Slot & slot, const server_task & task) {
        if (folder && task.need_sampling() && task.params.cache_prompt) {
            at_no_cost_but_the_cache([&] { restore_best(server, slot, task); });
        }
    }

  private:
    using adapters = std::vector<common_adapter_lora_info>;

    template <typename Work> static void at_no_cost_but_the_cache(Work work) {
        try {
            work();
        } catch (const std::exception & error) {
            SRV_WRN("keep_conversations is skipped: %s\n", error.what());
        }
    }

    // A request may choose its own scale for each adapter.
    static std::string scales_of(const adapters & used) {
        std::string scales;
        for (const auto & adapter : used) {
            scales += " " + std::to_string(adapter.scale);
        }
        return scales;
    }

    // Does what POST /slots would. Nobody waits for the result, so the server drops it.
    template <typename Server> static void act(Server & server, server_task_type type, int slot, const std::filesystem::path & file) {
        server_task task(type);
        task.id                   = server.queue_tasks.get_new_id();
        task.slot_action.id_slot  = slot;
        task.slot_action.filepath = file.string();
        server.process_single_task(std::move(task), false);
    }

    template <typename Server> static void save_all(Server & server) {
        const double deadline = conversations::now() + SAVING_SECONDS;
        if (!folder->is_current()) {
            return;
        }
        // The latest go first, in case time or room runs out.
        const auto since = std::filesystem::file_time_type::clock::now() - std::chrono::milliseconds(20);
        std::vector<decltype(&server.slots.front())> slots;
        for (auto & slot : server.slots) {
            slots.push_back(&slot);
        }
        std::sort(slots.begin(), slots.end(), [](auto * a, auto * b) { return a->t_last_used > b->t_last_used; });
        for (auto * slot : slots) {
            if (!slot->is_processing() && conversations::now() < deadline) {
                save_one(server, *slot, since);
            }
            slot->prompt_clear();
        }
        // Earlier conversations have moved to the cache in RAM. Each passes through a slot.
        auto & slot = server.slots.front();
        auto * cache = server.prompt_cache.get();
        for (size_t left = cache && !slot.is_processing() ? cache->states.size() : 0; left && conversations::now() < deadline; left--) {
            const server_prompt latest = cache->states.back().prompt.clone();
            const size_t        before = cache->states.size();
            if (!slot.prompt_load(*cache, latest.tokens, latest.lora) || cache->states.size() == before) {
                break;
            }
            save_one(server, slot, since);
            slot.prompt_clear();
        }
    }

    template <typename Server, typename Slot> static void save_one(Server & server, Slot & slot, std::filesystem::file_time_type since) {
        const server_tokens & tokens = slot.prompt.tokens;
        if (tokens.size() < FEWEST_TOKENS) {
            return;
        }
        const std::string scales = scales_of(slot.prompt.lora);
        const auto & computed    = server.metrics.prompt;
        double seconds_per_token = computed.time / 1e6 / std::max<uint64_t>(computed.count, 1);
        for (const auto & entry : folder->entries(scales)) {
            const server_tokens saved    = server_tokens::deserialize(entry.packed_tokens, server.mctx != nullptr);
            const size_t        shared   = saved.get_common_prefix(tokens);
            const bool          is_later = std::filesystem::last_write_time(entry.slot_file) >= since;
            if (shared >= (is_later ? SAME_CONVERSATION : 1) * tokens.size()) {
                return;
            }
            if (!is_later && shared >= SAME_CONVERSATION * saved.size()) {
                seconds_per_token = computed.count < saved.size() ? entry.seconds_per_token : seconds_per_token;
                conversations::remove(entry.slot_file);
            }
        }
        const size_t state = llama_state_seq_get_size_ext(server.ctx_tgt, slot.id, LLAMA_STATE_SEQ_FLAGS_NONE);
        const std::vector<char> packed = tokens.serialize();
        size_t bytes = state + packed.size() + (1 << 20);  // with an allowance for the headers of its sections
        bytes += server.ctx_dft ? llama_state_seq_get_size_ext(server.ctx_dft, slot.id, LLAMA_STATE_SEQ_FLAGS_NONE) : 0;
        for (const auto & checkpoint : slot.prompt.checkpoints) {
            bytes += checkpoint->size();
        }
        const auto write = [&](const std::filesystem::path & file) {
            act(server, SERVER_TASK_TYPE_SLOT_SAVE, slot.id, file);
            return std::filesystem::exists(file) && std::filesystem::file_size(file) >= state;
        };
        if (folder->add(scales, { packed.data(), packed.size() }, seconds_per_token, bytes, since, write)) {
            SRV_INF("saved a conversation of %zu tokens\n", tokens.size());
        } else {
            SRV_WRN("keep_conversations or its disk has no room for a conversation of %zu MiB\n", bytes >> 20);
        }
    }

    template <typename Server, typename Slot> static void restore_best(Server & server, Slot & slot, const server_task & task) {
        const adapters    used   = server.get_task_lora(task);
        const std::string scales = scales_of(used);
        const size_t      known  = scales_of(slot.prompt.lora) == scales ? slot.prompt.tokens.get_common_prefix(task.tokens) : 0;
        if (task.tokens.size() < known + FEWEST_TOKENS) {
            return;
        }
        std::optional<conversations::entry> best;
        double best_gain = 0;  // in seconds, before the time for the checksum
        for (auto & entry : folder->entries(scales)) {
            const size_t shared = server_tokens::deserialize(entry.packed_tokens, server.mctx != nullptr).get_common_prefix(task.tokens);
            const double gain   = (double(shared) - known) * entry.seconds_per_token -
                                  std::filesystem::file_size(entry.slot_file) / RESTORED_BYTES_A_SECOND;
            if (shared >= known + FEWEST_TOKENS && gain > best_gain) {
                best_gain = gain;
                best      = std::move(entry);
            }
        }
        const auto checksum = best && folder->is_current() ? conversations::checksum_of(best->slot_file, best_gain) : std::nullopt;
        if (!checksum) {
            return;
        }
        if (*checksum == best->checksum) {
            make_way(server, slot);
            act(server, SERVER_TASK_TYPE_SLOT_RESTORE, slot.id, best->slot_file);
            slot.prompt.lora = used;
            if (!slot.prompt.tokens.empty()) {
                std::filesystem::last_write_time(best->slot_file, std::filesystem::file_time_type::clock::now());
                SRV_INF("restored a conversation of %zu tokens\n", slot.prompt.tokens.size());
                return;
            }
        }
        SRV_WRN("%s", "a saved conversation is damaged or unusable, and is computed again\n");
        conversations::remove(best->slot_file);
    }

    // Slots that share the context hold the room that the conversation needs.
    template <typename Server, typename Slot> static void make_way(Server & server, Slot & slot) {
        for (auto & other : server.slots) {
            if (&other == &slot || (server.params_base.kv_unified && server.prompt_cache && !other.is_processing())) {
                if (server.prompt_cache && other.prompt_save(*server.prompt_cache)) {
                    server.prompt_cache->update();
                }
                other.prompt_clear();
            }
        }
    }
};
