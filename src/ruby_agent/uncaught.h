#pragma once

// Tells the ProcessFacts of exceptions that end a thread or the program. A thread's does not count if it has
// `report_on_exception` off and the program takes the exception by `join` or `value`. All need the VM lock.
//
// Ruby has no event for such an end. So a thread is watched from its first `raise`, and asked how it fared some
// time after it has ended.
namespace perfgap::ruby {

void watch_for_uncaught();

// Before a recording ends. It calls methods, which no safe point may: an interrupt that they raised would be lost.
void note_failed_threads();

void mark_watched_threads();
void forget_watched_threads();

}  // namespace perfgap::ruby
