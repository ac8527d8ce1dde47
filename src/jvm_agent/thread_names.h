#pragma once

#include <jvmti.h>

#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "sampler/output/sample_buffers.h"

namespace perfgap::jvm {

// The whole and present names of Java threads. The kernel has only 15 bytes of a name, and misses what JDK 8 or another
// thread sets. The JVM reports no change of name, so it is asked once for each chunk in which a thread has samples.
class ThreadNames {
public:
    explicit ThreadNames(jvmtiEnv& jvmti) : jvmti_(jvmti) {}

    // For each recording that takes samples. `on_main_thread` says that the caller is about to start the JVM.
    void begin(bool on_main_thread);
    void adopt_threads(JNIEnv& jni, const std::function<pid_t(jthread)>& tid_of);

    // These two run on the thread they concern.
    void on_thread_start(JNIEnv& jni, jthread thread);
    void on_thread_end(JNIEnv& jni, jthread thread);

    // These three are for the thread that writes, whose `jni` is null while the JVM is starting.
    void begin_chunk(JNIEnv* jni);
    std::string_view name_in(const sampler::RawSample& sample);
    void end(JNIEnv* jni);

private:
    // A thread of the kernel may be several Java threads in turn.
    struct Life {
        pid_t tid = 0;
        int64_t began = 0;
        jweak thread = nullptr;               // null before the JVM has started
        std::vector<std::string> names{};     // the present one first
        std::string last_kernel_name{};       // once it has ended
        uint64_t asked_in = 0, ended_in = 0;  // chunks
        std::string last_seen{};              // in a sample
        uint32_t changes_seen = 0;
    };
    struct News {
        Life life;
        bool is_end = false;
    };

    void tell(News news);
    void take_news();
    static void rename(Life& life, std::string name);
    std::string ask_for_name(JNIEnv& jni, jthread thread) const;
    const std::string& kernel_name_now(pid_t tid);

    jvmtiEnv& jvmti_;
    std::atomic<bool> is_on_ = false;

    std::mutex mutex_;  // never held in a call of the JVM, where a debugger may suspend a thread
    std::vector<News> news_;

    JNIEnv* jni_ = nullptr;
    uint64_t chunk_ = 1;
    std::unordered_map<pid_t, std::vector<Life>> lives_;   // in order of time
    std::unordered_map<pid_t, std::string> kernel_names_;  // as read for this chunk
};

}  // namespace perfgap::jvm
