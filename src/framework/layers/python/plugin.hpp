// The plugin that runs Python layers in a program other than Python. It is the only part that links libpython.
#pragma once

// Starts an interpreter, with `folder` on its path, and imports caffe. Throws an Error if that fails.
extern "C" void DemitasseStartPython(const char* folder);
