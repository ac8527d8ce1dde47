#pragma once

#include <ucontext.h>

#include <cstdint>

namespace perfgap::sampler {

// One thread's stack for the sampler's signals, whose frames take some KiB that a small thread or a coroutine may not
// have. It serves as the thread's signal stack unless the program has given it one. It is never freed.
class SpareStack {
public:
    // Whom it belongs to.
    struct Label {
        const void* sampler = nullptr;
        void* thread = nullptr;
    };

    // False if there is no memory for it.
    bool reserve(Label label);

    // For the thread itself. One that cannot call `take_up` does so in its first `run`.
    void take_up() const;
    void put_down() const;

    // Of the thread's signal stack; empty if that is none of these. Safe in a signal handler.
    static Label label_in(const ucontext_t& context);

    // For a signal handler.
    template <typename Function>
    void run(ucontext_t& context, const Function& function) const {
        if (is_in_use()) return function();
        const auto moved = [&] {
            settle_in(context);
            function();
        };
        call([](const void* erased) { (*static_cast<decltype(&moved)>(erased))(); }, &moved);
    }

    // For the thread itself, outside a signal handler.
    template <typename Function>
    void run(const Function& function) const {
        if (is_in_use()) return function();
        call([](const void* erased) { (*static_cast<const Function*>(erased))(); }, &function);
    }

private:
    bool is_in_use() const;
    void settle_in(ucontext_t& context) const;
    void call(void (*function)(const void*), const void* argument) const;

    stack_t stack_{};
};

}  // namespace perfgap::sampler
