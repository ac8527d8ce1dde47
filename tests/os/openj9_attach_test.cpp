#include "os/attach/openj9_attach.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <link.h>
#include <spawn.h>
#include <sys/sem.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "os/waiting.h"
#include "support/paths.h"

namespace perfgap::os::openj9_attach_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::string_literals;

// An idle process that looks like OpenJ9, and a thread that plays its side of the protocol in a folder of its own.
class OpenJ9Attach : public testing::Test {
protected:
    OpenJ9Attach() {
        dir.write("_notifier", "");
        semaphore = semget(ftok((dir / "_notifier").c_str(), 0xa1), 2, IPC_CREAT | IPC_EXCL | 0600);
        const auto* some_library = static_cast<const link_map*>(dlopen("libm.so.6", RTLD_LAZY));
        std::filesystem::copy_file(some_library->l_name, dir / "libj9vm29.so");
    }
    ~OpenJ9Attach() override {
        semctl(semaphore, 0, IPC_RMID);
        if (jvm_side.joinable()) jvm_side.join();
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }

    AttachedJvm start(const std::string& options = "", const std::string& folder_name = "") {
        std::string program = "sleep", time = "60", preload = "LD_PRELOAD=" + dir / "libj9vm29.so";
        std::string variable =
            fmt::format("OPENJ9_JAVA_OPTIONS=-Dcom.ibm.tools.attach.directory={} {}", dir / "", options);
        const std::array<char*, 3> arguments{program.data(), time.data()}, environment{preload.data(), variable.data()};
        EXPECT_EQ(posix_spawnp(&pid, "sleep", nullptr, nullptr, arguments.data(), environment.data()), 0);
        wait_until([&] { return read_file(fmt::format("/proc/{}/maps", pid)).find("libj9vm") != std::string::npos; },
                   30);
        folder = dir.path() / (folder_name.empty() ? std::to_string(pid) : folder_name);
        create_directory(folder);
        write_file(folder / "attachInfo", fmt::format("version=0.1\nprocessId={}\nvmId=x\n", pid));
        return AttachedJvm(pid);
    }

    // Once woken, it calls the port of the invitation and runs `talk` with the key.
    void play(std::function<void(const std::string& key)> talk) {
        jvm_side = std::thread([this, talk = std::move(talk)] {
            sembuf wait{.sem_op = -1};
            if (semop(semaphore, &wait, 1) != 0) return;
            std::string key;
            std::ifstream(folder / "replyInfo") >> key >> port;
            EXPECT_EQ(status(folder / "replyInfo").permissions(), std::filesystem::perms(0600));
            talk(key);
        });
    }

    Descriptor call(const std::string& greeting) const {
        Descriptor line(socket(AF_INET, SOCK_STREAM, 0));
        const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
        EXPECT_EQ(connect(line.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
        say(line, greeting);
        return line;
    }
    static void say(const Descriptor& line, const std::string& text) {
        send(line.get(), text.data(), text.size(), MSG_NOSIGNAL);
    }
    static std::string hear(const Descriptor& line) {
        std::string text;
        for (char next = 0; read(line.get(), &next, 1) == 1 && next != 0;) text += next;
        return text;
    }

    // Gives these answers in turn, after a stranger has called too.
    void answer(const std::vector<std::string>& answers) {
        play([this, answers](const std::string& key) {
            const Descriptor stranger = call(""), line = call("ATTACH_CONNECTED " + key + " \0"s);
            for (const std::string& text : answers) {
                heard.push_back(hear(line));
                say(line, text);
            }
        });
    }

    static auto fails_with(const std::string& cause) { return ThrowsMessage<Error>(HasSubstr(cause)); }

    test::TempDir dir;
    Path folder;
    int semaphore;
    pid_t pid = 0;
    uint16_t port = 0;
    std::vector<std::string> heard;
    std::thread jvm_side;
};

TEST_F(OpenJ9Attach, SendsCommandsAndLeavesNothingBehind) {
    const AttachedJvm jvm = start("", "renamed");
    ASSERT_TRUE(jvm.is_openj9());
    answer({"ATTACH_ACK\0"s, "ATTACH_ERR AgentInitializationException71\0"s, "ATTACH_ERR AgentLoadException /a.so:\0"s,
            "#date\nopenj9_diagnostics.string_result=Dump written to /x\\=y\n\0"s,
            "openj9_diagnostics.error=true\nopenj9_diagnostics.errormsg=Error\\: no\n\0"s});
    const OpenJ9Connection connection(jvm);
    EXPECT_FALSE(exists(folder / "replyInfo"));
    EXPECT_EQ(semctl(semaphore, 0, GETVAL), 0);
    EXPECT_EQ(connection.load_agent("/a.so", "file", 10).text, "0");
    EXPECT_EQ(connection.load_agent("/a.so", "file", 10).text, "71");
    EXPECT_EQ(connection.load_agent("/a.so", "", 10).status, 1);
    EXPECT_EQ(connection.diagnose("Dump.heap,/x=y", 10).text, "Dump written to /x=y");
    const AttachedJvm::Answer refusal = connection.diagnose("Dump.none", 10);
    EXPECT_EQ(refusal.status, 1);
    EXPECT_EQ(refusal.text, "Error: no");
    jvm_side.join();
    EXPECT_EQ(heard[0], "ATTACH_LOADAGENTPATH(/a.so,file)");
    EXPECT_EQ(heard[3], "ATTACH_DIAGNOSTICS:Dump.heap,/x=y");
}

TEST_F(OpenJ9Attach, NamesWhatIsMissing) {
    const AttachedJvm jvm = start();
    const auto connect = [&] { OpenJ9Connection(jvm, 0.05); };
    {
        const Descriptor other_tool(open((dir / "_attachlock").c_str(), O_WRONLY | O_CREAT, 0600));
        ASSERT_EQ(lockf(other_tool.get(), F_TLOCK, 0), 0);
        EXPECT_THAT(connect, fails_with("another tool"));
    }
    EXPECT_THAT(connect, fails_with("did not call back"));
    semctl(semaphore, 0, IPC_RMID);
    EXPECT_THAT(connect, fails_with("semaphore has been removed"));
    EXPECT_FALSE(exists(folder / "replyInfo"));
    remove_all(folder);
    EXPECT_THAT(connect, fails_with("has no folder"));
    kill(pid, SIGKILL);
    EXPECT_THAT([&] { OpenJ9Connection(jvm, 30); }, fails_with("has ended"));
}

TEST_F(OpenJ9Attach, SeesThatItIsSwitchedOff) {
    const AttachedJvm jvm = start("-Dcom.ibm.tools.attach.enable=no");
    EXPECT_THAT([&] { OpenJ9Connection{jvm}; }, fails_with("attach.enable=no"));
}

TEST_F(OpenJ9Attach, TakesNoCallerWithoutTheKey) {
    const AttachedJvm jvm = start();
    play([this](const std::string&) { EXPECT_EQ(hear(call("ATTACH_CONNECTED guess \0"s)), ""); });
    EXPECT_THAT([&] { OpenJ9Connection(jvm, 1); }, fails_with("did not know its key"));
}

TEST_F(OpenJ9Attach, WaitsForAnAnswerOnlySoLong) {
    const AttachedJvm jvm = start();
    answer({"half of one", ""});
    const OpenJ9Connection connection(jvm);
    EXPECT_THAT([&] { connection.diagnose("Dump.heap,x", 0.05); }, fails_with("did not finish 'Dump.heap' within"));
    EXPECT_THAT([&] { connection.diagnose("Dump.heap,x", 30); }, fails_with("closed the connection"));
}

TEST_F(OpenJ9Attach, RefusesAnEndlessAnswer) {
    const AttachedJvm jvm = start();
    answer({std::string(2 << 20, 'x')});
    EXPECT_THAT([&] { OpenJ9Connection(jvm).diagnose("Dump.heap,x", 30); }, fails_with("longer than the limit"));
}

}  // namespace
}  // namespace perfgap::os::openj9_attach_test
