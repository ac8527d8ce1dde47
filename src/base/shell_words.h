#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfgap {

// Text without its quotes, and where each character stood in the original.
struct ShellWord {
    std::string text;
    std::vector<size_t> origins;
    bool starts_command = false;

    ShellWord from(size_t begin) const;
};

// All of the text as one word, with its quotes still in it.
ShellWord unsplit(std::string_view text);

// Splits as a shell does, but takes a quote that is never closed for an apostrophe. Nothing is expanded.
std::vector<ShellWord> split_words(const ShellWord& line);

// As one word for a shell, whatever it holds.
std::string shell_quoted(std::string_view text);
// The same as one would type it, with quotes only if it needs them.
std::string typed_word(std::string_view text);

}  // namespace perfgap
