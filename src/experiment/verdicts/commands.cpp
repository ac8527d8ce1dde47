#include "experiment/verdicts/commands.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/shell_words.h"

namespace perfgap::experiment {
namespace {

struct SortedWords {
    std::vector<std::string> options, inputs;
};

void sort_words(SortedWords& sorted, std::string_view command) {
    static const RE2 holder(R"((?:\w*(?:JAVA|JVM|MAVEN|GRADLE)\w*_(?:OPTIONS|OPTS)|RUBYOPT|-DargLine|-J)=?(.*))"),
        option(R"(-X.+|-(java)?agent(lib|path)?:.+|-(ea|da|esa|server|client)(:.*)?|--(y|z|r|m)?jit\b.*|)"
               R"(--(en|dis)able[-=](preview|gems|\w*jit|frozen.string.literal)|)"
               R"((RUBY_(GC|YJIT|THREAD|MN)_\w+|MALLOC_\w+|GLIBC_TUNABLES|LD_PRELOAD)=.*)"),
        before_code(R"(-cp|-classpath|--class-path|-jar|-p|--module-path|-I|cd)"),
        code(R"((CLASSPATH|RUBYLIB|BUNDLE_GEMFILE|GEM_(HOME|PATH)|JAVA_HOME|PATH|--class-path|--module-path)=.*|-I.+|)"
             R"(.*\.(jar|war|java|rb|ru|sh)|(.*/)?(java|ruby)[\d.]*|#|with)");
    bool is_code = false;
    for (const ShellWord& word : split_words(unsplit(command))) {
        if (std::string held; RE2::FullMatch(word.text, holder, &held)) {
            sort_words(sorted, held);
        } else if (RE2::FullMatch(word.text, option)) {
            sorted.options.push_back(word.text);
        } else if (!is_code && !RE2::FullMatch(word.text, code) && !RE2::FullMatch(word.text, before_code) &&
                   (!word.starts_command || word.text.find('=') != std::string::npos)) {
            sorted.inputs.push_back(word.text);
        }
        is_code = RE2::FullMatch(word.text, before_code);
    }
}

std::vector<std::string> only_in(std::vector<std::string> one, const std::vector<std::string>& other) {
    std::erase_if(one, [&](const std::string& word) { return std::ranges::count(other, word) > 0; });
    return one;
}

}  // namespace

CommandDifference compare_commands(std::string_view a, std::string_view b) {
    SortedWords of_a, of_b;
    sort_words(of_a, a);
    sort_words(of_b, b);
    return {only_in(of_a.options, of_b.options), only_in(of_b.options, of_a.options), only_in(of_a.inputs, of_b.inputs),
            only_in(of_b.inputs, of_a.inputs), of_a.inputs != of_b.inputs};
}

}  // namespace perfgap::experiment
