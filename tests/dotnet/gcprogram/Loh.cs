using System.Runtime;

namespace GcProgram.Scenarios;

/// `loh`: large objects until they cause a collection, then a compaction of their heap.
static class Loh
{
    public static void Run(string? _)
    {
        var kept = new object[8];
        for (int i = 0, before = GC.CollectionCount(2); GC.CollectionCount(2) == before; i++)
            kept[i % kept.Length] = new object[20_000 + i % 7 * 5_000];
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect();
        GC.KeepAlive(kept);
    }
}
