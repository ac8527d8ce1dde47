#include "recording/notices.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace perfgap::recording {
namespace {

using testing::_;
using testing::FieldsAre;

// The texts are written out, as stored recordings hold them.
TEST(Notices, AreKnownByTheWordsOfEveryRelease) {
    using enum Notice::Code;
    EXPECT_THAT(notice_of("it has no lock samples: Ruby does not offer them"),
                FieldsAre(not_offered, bit_of(Event::lock), _));
    EXPECT_THAT(notice_of("alloc and live are not recorded, because they need JDK 11 or later"),
                FieldsAre(not_recorded, bit_of(Event::alloc) | bit_of(Event::live), _));
    EXPECT_THAT(notice_of("live is not recorded, because this JVM does not report its collections"),
                FieldsAre(not_recorded, bit_of(Event::live), _));
    EXPECT_THAT(notice_of("a lock is not recorded"), FieldsAre(other, 0, "a lock is not recorded"));
}

TEST(Runtimes, AreKnownByTheNamesThatTheyGiveThemselves) {
    EXPECT_EQ(runtime_named("OpenJDK 64-Bit Server VM").id, RuntimeId::hotspot);
    EXPECT_EQ(runtime_named("Eclipse OpenJ9 VM").id, RuntimeId::openj9);
    EXPECT_EQ(runtime_named("IBM J9 VM").id, RuntimeId::openj9);
    EXPECT_EQ(runtime_named("Ruby").id, RuntimeId::ruby);
    for (const RuntimeKind& kind : runtime_kinds) EXPECT_EQ(&kind_of(kind.id), &kind);
}

}  // namespace
}  // namespace perfgap::recording
