// Processes on one machine that work in step, and so wait for the slowest. While one waits, the
// thread pools of the others may use its cores. And those that get ahead trade cores with those
// that fall behind, so that there is less waiting.
#pragma once

namespace neighbours {

// `file` is the same for all `count` processes, and at first empty. They have `cores` between them.
void join(int file, int rank, int count, int cores);
void leave();

void set_waiting(bool waiting);
bool is_waiting();

// This process's share of the cores among those that are not waiting, or 0 if it has joined none.
int cores();

// Call before each step of a task that all do side by side. About halfway, a thread that is
// ahead trades cores with the one that is furthest behind, so that the two end together. True if it
// traded, which only Linux allows.
bool pace(int step, int steps);

}  // namespace neighbours
