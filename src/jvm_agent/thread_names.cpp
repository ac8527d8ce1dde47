#include "jvm_agent/thread_names.h"

#include <algorithm>
#include <utility>

#include "jvm_agent/jvmti_buffer.h"
#include "jvm_agent/modified_utf8.h"

namespace perfgap::jvm {
namespace {

constexpr size_t remembered_names = 8;

// From JDK 26, a long name loses its middle and not its end.
bool shortens_to(std::string_view name, std::string_view kernel_name) {
    constexpr size_t longest = sizeof(sampler::ThreadName) - 1, head = 7, tail = 6;
    if (name.substr(0, longest) == kernel_name) return true;
    return name.size() > longest && kernel_name.size() == longest && name.starts_with(kernel_name.substr(0, head)) &&
           kernel_name.substr(head, 2) == ".." && name.ends_with(kernel_name.substr(longest - tail));
}

}  // namespace

void ThreadNames::begin(bool on_main_thread) {
    is_on_ = true;
    if (on_main_thread) tell({{.tid = sampler::current_tid(), .names = {"main"}}});
}

void ThreadNames::adopt_threads(JNIEnv& jni, const std::function<pid_t(jthread)>& tid_of) {
    jint count = 0;
    JvmtiBuffer<jthread> threads(jvmti_);
    jvmti_.GetAllThreads(&count, threads.out());
    for (jthread thread : std::span(threads.get(), count)) {
        if (const pid_t tid = tid_of(thread)) tell({{tid, sampler::now(), jni.NewWeakGlobalRef(thread)}});
        jni.DeleteLocalRef(thread);
    }
}

void ThreadNames::on_thread_start(JNIEnv& jni, jthread thread) {
    if (is_on_) tell({{sampler::current_tid(), sampler::now(), jni.NewWeakGlobalRef(thread)}});
}

void ThreadNames::on_thread_end(JNIEnv& jni, jthread thread) {
    if (!is_on_) return;
    tell({{.tid = sampler::current_tid(),
           .names = {ask_for_name(jni, thread)},
           .last_kernel_name = sampler::current_thread_name().data()},
          true});
}

void ThreadNames::tell(News news) {
    const std::lock_guard lock(mutex_);
    news_.push_back(std::move(news));
}

void ThreadNames::take_news() {
    std::unique_lock lock(mutex_);
    std::vector<News> all = std::exchange(news_, {});
    lock.unlock();
    for (auto& [told, is_end] : all) {
        std::vector<Life>& lives = lives_[told.tid];
        if (!is_end || lives.empty()) lives.push_back(told);
        for (Life& life : lives) {
            if (!is_end || life.ended_in != 0) continue;
            rename(life, told.names[0]);
            life.last_kernel_name = told.last_kernel_name;
            life.ended_in = chunk_;
        }
    }
}

// A thread's last samples may come with the chunk after its end.
void ThreadNames::begin_chunk(JNIEnv* jni) {
    jni_ = jni;
    ++chunk_;
    kernel_names_.clear();
    take_news();
    const auto forget_if_over = [&](const Life& life) {
        const bool is_over = jni != nullptr && (!is_on_ || (life.ended_in != 0 && life.ended_in + 1 < chunk_));
        if (is_over && life.thread != nullptr) jni->DeleteWeakGlobalRef(life.thread);
        return is_over;
    };
    for (auto& [tid, lives] : lives_) std::erase_if(lives, forget_if_over);
    std::erase_if(lives_, [](const auto& entry) { return entry.second.empty(); });
}

void ThreadNames::end(JNIEnv* jni) {
    is_on_ = false;
    begin_chunk(jni);
}

std::string ThreadNames::ask_for_name(JNIEnv& jni, jthread thread) const {
    if (jni.PushLocalFrame(4) != JNI_OK) return {};
    jvmtiThreadInfo info{};
    if (jthread held = jni.NewLocalRef(thread)) jvmti_.GetThreadInfo(held, &info);
    jni.PopLocalFrame(nullptr);
    const JvmtiBuffer<char> name(jvmti_, info.name);
    return standard_utf8(name.get() != nullptr ? name.get() : "");
}

void ThreadNames::rename(Life& life, std::string name) {
    if (name.empty()) return;
    std::erase(life.names, name);
    life.names.insert(life.names.begin(), std::move(name));
    if (life.names.size() > remembered_names) life.names.pop_back();
}

const std::string& ThreadNames::kernel_name_now(pid_t tid) {
    const auto [entry, is_new] = kernel_names_.try_emplace(tid);
    if (is_new) entry->second = sampler::kernel_name_of(tid);
    return entry->second;
}

// A thread that renames itself tells the kernel, so the name in a sample shows which one it had just then.
std::string_view ThreadNames::name_in(const sampler::RawSample& sample) {
    take_news();
    const std::string_view seen = sample.thread_name.data();
    const auto known = lives_.find(sample.tid);
    if (known == lives_.end()) return seen.empty() ? kernel_name_now(sample.tid) : seen;
    std::vector<Life>& lives = known->second;
    Life& life = *std::prev(std::ranges::upper_bound(lives.begin() + 1, lives.end(), sample.time, {}, &Life::began));
    const bool can_ask = jni_ != nullptr && life.thread != nullptr && life.ended_in == 0;
    if (can_ask && std::exchange(life.asked_in, chunk_) != chunk_) rename(life, ask_for_name(*jni_, life.thread));
    if (life.names.empty()) return seen;
    if (!seen.empty() && sample.time >= life.began && std::exchange(life.last_seen, seen) != seen) ++life.changes_seen;
    const std::string& present = life.names[0];
    if (seen.empty() || sample.time < life.began || shortens_to(present, seen)) return present;
    // Another thread has renamed it, unless it does so itself and did between the two questions.
    const bool renames_itself = life.changes_seen > 1;
    if (!renames_itself && seen == (life.ended_in != 0 ? life.last_kernel_name : kernel_name_now(sample.tid)))
        return present;
    const auto earlier = std::ranges::find_if(life.names, [&](const auto& name) { return shortens_to(name, seen); });
    return earlier != life.names.end() ? *earlier : seen;
}

}  // namespace perfgap::jvm
