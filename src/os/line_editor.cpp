#include "os/line_editor.h"

#include <editline/readline.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstring>
#include <iostream>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "base/user_folders.h"

namespace perfgap::os {
namespace {

// The library's callbacks take no argument to carry these.
LineEditor* current_editor = nullptr;
std::vector<std::string> current_completions;
volatile std::sig_atomic_t line_was_interrupted = 0;

// Lines may quote what a dump holds. Empty if there is no place for them.
Path private_history_file(std::string_view name, const LineEditor::Warner& warn) {
    const auto state = user_state_folder();
    if (!state) return {};
    Path path = *state / name;
    std::error_code reported_below;
    std::filesystem::create_directories(path.parent_path(), reported_below);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (file && fchmod(file.get(), 0600) == 0) return path;
    warn(fmt::format("cannot keep a history in {}: {}", path.string(), std::strerror(errno)));
    return {};
}

}  // namespace

LineEditor::LineEditor(std::string_view history_name, Completer completer, const Warner& warn)
    : interactive_(isatty(STDIN_FILENO) != 0), completer_(std::move(completer)) {
    if (!interactive_) return;
    current_editor = this;
    std::setlocale(LC_CTYPE, "");
    rl_outstream = isatty(STDOUT_FILENO) != 0 ? stdout : stderr;
    // By default `$` ends a word too, but it is part of class names.
    static std::string word_breaks = " \t\"'(,";
    rl_basic_word_break_characters = rl_completer_word_break_characters = word_breaks.data();
    rl_attempted_completion_function = complete;
    using_history();
    stifle_history(1000);
    history_ = private_history_file(history_name, warn);
    if (!history_.empty()) read_history(history_.c_str());
    struct sigaction on_interrupt{};
    on_interrupt.sa_handler = [](int) { line_was_interrupted = 1; };
    sigaction(SIGINT, &on_interrupt, nullptr);
}

LineEditor::~LineEditor() { current_editor = nullptr; }

char** LineEditor::complete(const char* word, int start, int /*end*/) {
    const std::string_view line = rl_line_buffer;
    current_completions = current_editor->completer_(line.substr(0, start), word);
    return rl_completion_matches(word, [](const char* /*word*/, int index) {
        return static_cast<size_t>(index) < current_completions.size() ? strdup(current_completions[index].c_str())
                                                                       : nullptr;
    });
}

std::optional<std::string> LineEditor::read(const char* prompt) {
    if (!interactive_) {
        std::string line;
        return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }
    line_was_interrupted = 0;
    const std::unique_ptr<char, decltype(&std::free)> line(readline(prompt), std::free);
    if (!line) {
        std::fputs("\n", stderr);
        return line_was_interrupted != 0 ? std::optional<std::string>("") : std::nullopt;
    }
    if (!trim(line.get()).empty()) {
        add_history(line.get());
        if (!history_.empty()) write_history(history_.c_str());
    }
    return line.get();
}

}  // namespace perfgap::os
