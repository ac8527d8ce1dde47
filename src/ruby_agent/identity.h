#pragma once

#include <string>

#include "ruby_agent/ruby_runtime.h"

namespace perfgap::ruby {

// Which Ruby this is, how it is set up and what it runs; nothing of its arguments. It makes no Ruby object and calls no
// method. It needs the VM lock and the main Ractor.
class Identity {
public:
    explicit Identity(RubyRuntime& runtime) : runtime_(runtime) {}

    void describe_settings();
    // Again and again: these are unknown while Ruby starts, and a program may change its title and turn a compiler on.
    void describe_program();

    const std::string& compiler() const { return compiler_; }

private:
    RubyRuntime& runtime_;
    std::string title_, compiler_;
};

}  // namespace perfgap::ruby
