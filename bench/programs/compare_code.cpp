// Prints the methods that differ between two class paths, each with colons between its parts.
#include <iostream>

#include "base/text.h"
#include "changes/comparison.h"

int main(int count, char** arguments) {
    using namespace perfgap;
    if (count != 3) return 2;
    const auto a = split(arguments[1], ':'), b = split(arguments[2], ':');
    std::cout << to_json(
        changes::compare_code(std::vector<Path>(a.begin(), a.end()), std::vector<Path>(b.begin(), b.end()), {}));
}
