#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"

namespace perfgap::serve {

// A request for something that the server was not given, or must not do.
class Refusal : public Error {
public:
    using Error::Error;
};

// What a page asks: the words of a command, after `perfgap`.
struct Question {
    std::vector<std::string> words;
    bool with_figures = false;
};

// The files that are served, and the answers about them. Only workers call the functions, which return the JSON that
// web/src/explorer/server.ts describes.
struct Library {
    using Progress = std::function<void(std::string_view stage, double done)>;

    std::vector<std::string> files;
    std::function<std::string(const std::string& file, const Progress&)> open;
    std::function<std::string(const Question&)> answer;
    // Work that only makes later answers quicker, and is done beside them.
    std::function<void(const std::string& file)> prepare;
};

}  // namespace perfgap::serve
