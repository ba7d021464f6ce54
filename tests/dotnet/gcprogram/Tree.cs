namespace GcProgram.Scenarios;

/// `tree=COUNT`: keeps a balanced binary tree of that many objects, compacted in gen2.
static class Tree
{
    static Node? kept;

    static Node? Build(int count) => count == 0 ? null : new(Build(count / 2), Build((count - 1) / 2));

    public static void Run(string? count)
    {
        kept = Build(int.Parse(count!));
        for (int i = 0; i < 2; ++i) GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
    }
}
