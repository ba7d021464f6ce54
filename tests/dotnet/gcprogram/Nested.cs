namespace GcProgram.Scenarios;

/// `nested`: background collections, until allocation has caused another collection within one. Then
/// one that a growing heap causes, which starts with a collection of the young generations.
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
        List<Node> more = [live];
        long before = GC.GetGCMemoryInfo(GCKind.Background).Index;
        while (GC.GetGCMemoryInfo(GCKind.Background).Index == before && more.Count < 5000) more.Add(Heap.Tree(10));
    }
}
