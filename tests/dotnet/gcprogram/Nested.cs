namespace GcProgram.Scenarios;

/// `nested`: background collections, until allocation has caused another collection within one.
static class Nested
{
    public static void Run(string? _)
    {
        var live = Heap.Tree(19);
        GC.Collect();
        GC.Collect();
        for (int attempt = 0; attempt < 200; attempt++)
        {
            long last = GC.GetGCMemoryInfo(GCKind.Background).Index;
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            Heap.Churn(2);
            bool wasRunning = GC.GetGCMemoryInfo(GCKind.Background).Index == last;
            SpinWait.SpinUntil(() => GC.GetGCMemoryInfo(GCKind.Background).Index != last, TimeSpan.FromMinutes(1));
            if (wasRunning) break;
        }
        GC.KeepAlive(live);
    }
}
