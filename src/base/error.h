#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace perfgap {

// Bad input or a failed run (exit code 1). The message names the file, the place in it, the cause and what to do.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Wrong usage (exit code 2).
class UsageError : public Error {
public:
    using Error::Error;
};

// Throws an Error that ends with the meaning of errno.
template <typename... Args>
[[noreturn]] void throw_errno(fmt::format_string<Args...> format, Args&&... args) {
    const int cause = errno;
    throw Error("{}: {}", fmt::format(format, std::forward<Args>(args)...), std::strerror(cause));
}

}  // namespace perfgap
