using System.Runtime;
using System.Runtime.InteropServices;

namespace GcProgram.Scenarios;

/// `handles`: makes a handle of each kind, collects, and frees them.
static class Handles
{
    public static void Run(string? _)
    {
        var target = Heap.Tree(2);
        var handles = Enum.GetValues<GCHandleType>().Select(kind => GCHandle.Alloc(new byte[8], kind)).ToList();
        using var dependent = new DependentHandle(target, Heap.Tree(2));
        GC.Collect(1);
        handles.ForEach(handle => handle.Free());
        GC.KeepAlive(target);
    }
}
