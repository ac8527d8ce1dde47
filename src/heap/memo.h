#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>

namespace perfgap::heap {

// Keeps costly results for later questions about the same dump, and drops those that were used least recently.
// A result is known by its type and a key. Threads may share one.
class Memo {
public:
    template <typename T>
    std::shared_ptr<const T> find(const std::string& key) {
        return std::static_pointer_cast<const T>(find(typeid(T), key));
    }

    // `bytes` matters only for results that can be large.
    template <typename T>
    std::shared_ptr<const T> keep(std::string key, T result, size_t bytes = 0) {
        auto kept = std::make_shared<const T>(std::move(result));
        keep({typeid(T), std::move(key), kept, bytes});
        return kept;
    }

    template <typename Make>
    auto get(const std::string& key, Make make) {
        const auto known = find<decltype(make())>(key);
        return known ? known : keep(key, make());
    }

private:
    struct Result {
        std::type_index type;
        std::string key;
        std::shared_ptr<const void> value;
        size_t bytes = 0;
    };

    std::shared_ptr<const void> find(std::type_index type, const std::string& key);
    void keep(Result result);

    std::mutex lock_;
    std::list<Result> results_;  // the latest first
};

}  // namespace perfgap::heap
