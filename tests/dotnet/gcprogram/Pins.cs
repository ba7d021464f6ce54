using System.Runtime.InteropServices;

namespace GcProgram.Scenarios;

/// `pins`: collections that meet objects pinned by handles, by the stack and in the pinned heap.
static class Pins
{
    public static unsafe void Run(string? _)
    {
        var handles = new GCHandle[10];
        for (int i = 0; i < handles.Length; i++)
        {
            Heap.Escaped = new byte[1000];
            handles[i] = GCHandle.Alloc(new byte[100 + i], GCHandleType.Pinned);
        }
        Heap.Escaped = GC.AllocateArray<byte>(200_000, pinned: true);
        fixed (byte* pinned = new byte[64])
        {
            GC.Collect(0);
            GC.Collect(1);
            *pinned = 1;
        }
        foreach (var handle in handles) handle.Free();
    }
}
