#include "sampler/output/process_facts.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace perfgap::sampler {
namespace {

constexpr size_t most_facts = 100'000, most_uncaught = 4;

std::string absolute_path(std::string_view path) {
    if (path.starts_with('/')) return std::string(path);
    std::string folder(PATH_MAX, '\0');
    if (path.empty() || getcwd(folder.data(), folder.size()) == nullptr) return {};
    folder.resize(folder.find('\0'));
    if (folder != "/") folder += '/';
    return folder.append(path.starts_with("./") ? path.substr(2) : path);
}

}  // namespace

ProcessFacts& ProcessFacts::get() {
    static auto* const facts = new ProcessFacts;
    return *facts;
}

void ProcessFacts::add_code_path(std::string_view path) {
    std::string whole = absolute_path(path);
    while (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
    struct stat status{};
    if (stat(whole.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        add({recording::property::code_path, std::move(whole)});
}

bool ProcessFacts::wants_uncaught() {
    const std::lock_guard lock(mutex_);
    return uncaught_ < most_uncaught;
}

void ProcessFacts::add_uncaught(std::string_view class_name) {
    std::unique_lock lock(mutex_);
    if (uncaught_++ >= most_uncaught) return;
    lock.unlock();
    add({recording::property::uncaught, std::string(class_name)});
}

void ProcessFacts::add(Fact fact) {
    const std::lock_guard lock(mutex_);
    if (facts_.size() >= most_facts && fact.first == recording::property::code_path) return;
    if (const auto [place, is_new] = facts_.insert(std::move(fact)); is_new) in_order_.push_back(&*place);
}

void ProcessFacts::write(recording::Writer& writer) {
    const std::lock_guard lock(mutex_);
    for (; written_ < in_order_.size(); ++written_)
        writer.property(in_order_[written_]->first, in_order_[written_]->second);
}

void ProcessFacts::rewind() {
    const std::lock_guard lock(mutex_);
    written_ = 0;
}

}  // namespace perfgap::sampler
