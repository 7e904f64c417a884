// Processes on one machine that work in step, and so wait for the slowest. While one waits, the
// thread pools of the others may use its cores.
#pragma once

namespace neighbours {

// `file` has a byte for each of the `count` processes, at first 0. They have `cores` between them.
void join(int file, int rank, int count, int cores);
void leave();

void set_waiting(bool waiting);
bool is_waiting();

// This process's share of the cores among those that are not waiting, or 0 if it has joined none.
int cores();

}  // namespace neighbours
