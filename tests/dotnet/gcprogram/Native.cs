using System.Runtime.InteropServices;

namespace GcProgram.Scenarios;

/// `native=FUNCTION@LIBRARY`: calls a C function that takes and returns nothing.
static class Native
{
    public static unsafe void Run(string? target)
    {
        string[] words = target!.Split('@', 2);
        ((delegate* unmanaged<void>)NativeLibrary.GetExport(NativeLibrary.Load(words[1]), words[0]))();
    }
}
