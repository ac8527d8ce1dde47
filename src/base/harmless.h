#pragma once

#include <string>
#include <string_view>
#include <vector>

// Which parts of a command may be stored and shown. No list of suspicious names can be complete, so a part is private
// unless it is known to be harmless. The answer depends on the text alone, and is the same on every machine.
namespace perfgap {

struct PrivatePart {
    size_t begin = 0, end = 0;  // in the text that was given
    std::string text;           // without quotes
    bool is_named = false;      // it is the value of an option or a variable
};

std::vector<PrivatePart> private_parts_of_command(std::string_view command);
std::vector<PrivatePart> private_parts_of_arguments(std::string_view arguments);

// Of the value of an environment variable, an option or a property.
std::vector<PrivatePart> private_parts_of_value(const std::string& name, std::string_view value);

// Numbers that are too round to be a code, paths, loopback addresses and a few ordinary words.
bool is_harmless_value(const std::string& value);

// Under such a name, even a value that looks harmless is private.
bool names_a_secret(const std::string& name);

}  // namespace perfgap
