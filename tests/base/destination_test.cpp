#include "base/destination.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "support/shell.h"

namespace perfgap::destination_test {

using testing::HasSubstr;
using testing::ThrowsMessage;

Destination note_at(const Path& name) {
    return {name, {"a note", [](std::string_view content) { return content.starts_with("note"); }}};
}

TEST(Destination, RefusesAnotherKindOfFileByAnyOfItsNames) {
    const test::Shell shell;
    shell.run("echo precious >other; ln other hard; ln -s other soft; ln -s soft softer");
    for (const char* name : {"other", "hard", "soft", "softer"})
        EXPECT_THAT([&] { note_at(shell / name); }, ThrowsMessage<UsageError>(HasSubstr("is not a note"))) << name;
}

TEST(Destination, RefusesAFileThatAppearsDuringTheWork) {
    const test::TempDir dir;
    const Destination destination = note_at(dir / "out");
    dir.write("out", "precious");
    EXPECT_THROW(destination.write("note"), UsageError);
    EXPECT_THROW(destination.replace_with(dir.write("draft", "note")), UsageError);
    EXPECT_EQ(read_file(dir / "out"), "precious");
}

TEST(Destination, NamesWhatKeepsItFromWriting) {
    const test::Shell shell;
    shell.run("ln -s loop loop");
    EXPECT_THAT([&] { note_at(shell / "missing/out"); }, ThrowsMessage<Error>(HasSubstr("No such file")));
    EXPECT_THAT([&] { note_at(shell / "loop"); }, ThrowsMessage<Error>(HasSubstr("symbolic links")));
    EXPECT_THAT([&] { note_at(shell.path()); }, ThrowsMessage<Error>(HasSubstr("not a regular file")));
    EXPECT_THAT([] { note_at("/dev/full").write("note"); }, ThrowsMessage<Error>(HasSubstr("No space left")));
}

TEST(Destination, ReplacesItsKindBehindALinkAndKeepsPrivateContentFromOtherNames) {
    const test::Shell shell;
    shell.run("echo note 1 >old; chmod 644 old; ln old published; ln -s old link; ln -s new dangling; : >empty");
    for (const char* name : {"link", "dangling", "empty"}) note_at(shell / name).write("note 2\n", Readers::owner);
    EXPECT_EQ(shell.run("cat old new empty published; stat -c %a old new empty; readlink link; ls | wc -l").out,
              "note 2\nnote 2\nnote 2\nnote 1\n600\n600\n600\nold\n6\n");
}

TEST(Destination, TakesTheLongestName) {
    const test::TempDir dir;
    const Path name = dir / std::string(255, 'x');
    note_at(name).write("note");
    EXPECT_EQ(read_file(name), "note");
}

TEST(Destination, WritesToADescriptorWhereItStands) {
    const test::TempDir dir;
    const std::string log = dir.write("log", "earlier ");
    const Descriptor appending(open(log.c_str(), O_WRONLY | O_APPEND)), reading = open_for_reading(log);
    note_at(fmt::format("/dev/fd/{}", appending.get())).write("note");
    EXPECT_THROW(note_at(fmt::format("/dev/fd/{}", reading.get())), Error);
    EXPECT_EQ(read_file(log), "earlier note");
}

}  // namespace perfgap::destination_test
