namespace GcProgram.Scenarios;

/// `blocking[=N]`: N induced, compacting collections of generation 2.
static class Blocking
{
    public static void Run(string? count)
    {
        for (int i = 0; i < int.Parse(count ?? "2"); i++)
        {
            Heap.Escaped = Heap.Tree(10);
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        }
    }
}
