#pragma once

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace perfgap::os {

struct Credentials {
    uid_t user = 0;
    gid_t group = 0;
    std::vector<gid_t> groups;
};

// While one exists, root's calling thread is another user. JDK 8 and JVMs in a user namespace take commands only from
// their own user, and root must not follow that user's links with its own rights.
class ActingAs {
public:
    explicit ActingAs(const Credentials& other)
        : switched_(geteuid() == 0 && (other.user != 0 || other.group != own_.group)) {
        if (!switched_) return;
        own_.groups.resize(getgroups(0, nullptr));
        own_.groups.resize(std::max(0, getgroups(static_cast<int>(own_.groups.size()), own_.groups.data())));
        // The C library's functions would change every thread. If these fail, so does what needed them.
        syscall(SYS_setgroups, other.groups.size(), other.groups.data());
        syscall(SYS_setresgid, -1, other.group, -1);
        syscall(SYS_setresuid, -1, other.user, -1);
    }
    ActingAs(const ActingAs&) = delete;
    ~ActingAs() {
        if (!switched_) return;
        const int cause = errno;
        syscall(SYS_setresuid, -1, 0, -1);
        syscall(SYS_setresgid, -1, own_.group, -1);
        syscall(SYS_setgroups, own_.groups.size(), own_.groups.data());
        prctl(PR_SET_DUMPABLE, dumpable_);
        errno = cause;
    }

private:
    Credentials own_{geteuid(), getegid(), {}};
    int dumpable_ = prctl(PR_GET_DUMPABLE);
    bool switched_;
};

}  // namespace perfgap::os
