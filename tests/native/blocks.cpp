// Takes native memory in known amounts, for Java through JNI and for Ruby through Fiddle.

#include <jni.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

// In the order of the constants of Blocks.java.
enum class Way { malloc, calloc, realloc, aligned, cpp, mmap, half_of_mmap, mremap };

void* volatile sink;

char* map_bytes(size_t bytes) {
    return static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// Afterwards a block has `bytes`.
[[gnu::noinline]] void* take_one(Way way, size_t bytes) {
    switch (way) {
        case Way::malloc:
            return std::malloc(bytes);
        case Way::calloc:
            return std::calloc(bytes / 8, 8);
        case Way::realloc:
            sink = std::malloc(bytes / 2);
            return std::realloc(sink, bytes);
        case Way::aligned: {
            void* block = nullptr;
            return posix_memalign(&block, 64, bytes) == 0 ? block : nullptr;
        }
        case Way::cpp:
            return new char[bytes];
        case Way::mmap:
            return map_bytes(bytes);
        case Way::half_of_mmap: {
            char* both = map_bytes(2 * bytes);
            munmap(both, bytes);
            return both + bytes;
        }
        case Way::mremap:
            return mremap(map_bytes(bytes / 2), bytes / 2, bytes, MREMAP_MAYMOVE);
    }
    return nullptr;
}

void give_back(Way way, void* block, size_t bytes) {
    if (way == Way::cpp) return delete[] static_cast<char*>(block);
    return way >= Way::mmap ? static_cast<void>(munmap(block, bytes)) : std::free(block);
}

}  // namespace

extern "C" void take_blocks(int way, int64_t bytes, int64_t count, int keeps) {
    for (int64_t i = 0; i < count; ++i) {
        sink = take_one(static_cast<Way>(way), bytes);
        if (keeps == 0) give_back(static_cast<Way>(way), sink, bytes);
    }
}

extern "C" JNIEXPORT void Java_Blocks_take(JNIEnv*, jclass, jint way, jlong bytes, jlong count, jboolean keeps) {
    take_blocks(way, bytes, count, keeps);
}

// Returns how many children ended well. Each allocates, while the parent's other threads do.
extern "C" JNIEXPORT jint Java_Blocks_forkAmidAllocations(JNIEnv*, jclass, jint children) {
    const auto churn = [] {
        for (const Way way : {Way::malloc, Way::mmap}) give_back(way, take_one(way, 1 << 20), 1 << 20);
    };
    std::atomic<bool> is_over = false;
    std::vector<std::thread> threads(3);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            while (!is_over) churn();
        });
    }
    int well = 0;
    for (int i = 0; i < children; ++i) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            churn();
            _exit(0);
        }
        int status = -1;
        waitpid(child, &status, 0);
        well += status == 0 ? 1 : 0;
    }
    is_over = true;
    for (std::thread& thread : threads) thread.join();
    return well;
}
