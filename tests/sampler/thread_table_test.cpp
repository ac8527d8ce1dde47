#include "sampler/timers/thread_table.h"

#include <gtest/gtest.h>

namespace perfgap::sampler {
namespace {

TEST(ThreadTable, KeepsOnlyThePagesOfLivingThreads) {
    ThreadTable<int> table;
    int lasting = 0, brief = 0;
    table.set(7, &lasting);
    for (pid_t tid = 100; ThreadTable<int>::has_room_for(tid); tid += 199) {
        table.set(tid, &brief);
        ASSERT_EQ(table.find(tid), &brief);
        table.set(tid, nullptr);
        ASSERT_EQ(table.find(tid), nullptr);
        ASSERT_LE(table.pages(), 2);
    }
    EXPECT_EQ(table.find(7), &lasting);
    EXPECT_EQ(table.find(1 << 30), nullptr);
}

}  // namespace
}  // namespace perfgap::sampler
