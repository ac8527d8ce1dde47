#pragma once

#include "causes/program.h"

namespace perfgap::causes {

// Tells the application's methods from those of the libraries that it only uses. A jar or gem is the application's if
// its code differs between the sides or it holds a main method. So is all that lies in no jar or gem.
class Application {
public:
    explicit Application(const Program& program);

    bool has(Method method) const { return is_own_[index_of(method)]; }
    bool starts_a_thread(Method method) const { return is_first_[index_of(method)]; }

    std::vector<Method> innermost;  // by node

private:
    std::vector<bool> is_own_, is_first_;
};

}  // namespace perfgap::causes
