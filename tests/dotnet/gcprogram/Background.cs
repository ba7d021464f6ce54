namespace GcProgram.Scenarios;

/// `background[=N]`: N background collections, with small and large allocations while they run.
static class Background
{
    public static void Run(string? count)
    {
        // The GC collects a small heap in a pause, whatever it is asked.
        var live = Heap.Tree(18);
        GC.Collect();
        GC.Collect();
        for (int i = 0; i < int.Parse(count ?? "2"); i++)
        {
            long last = GC.GetGCMemoryInfo(GCKind.Background).Index;
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            Heap.Escaped = new byte[1 << 20];
            GC.Collect(0);
            if (!SpinWait.SpinUntil(() => GC.GetGCMemoryInfo(GCKind.Background).Index != last, TimeSpan.FromMinutes(1)))
                throw new TimeoutException("no background collection has happened");
        }
        GC.KeepAlive(live);
    }
}
