using System;

namespace Muster.Protobuf
{
    /// <summary>For generated code: the elements that a message has made for one list or map.</summary>
    public struct Spares<T> where T : class
    {
        T[] made;
        int used;

        /// <summary>Returns an element, not yet cleared, for a collection that now has count of them.</summary>
        public T Next(int count, Func<T> make)
        {
            if (count == 0) used = 0;
            // The caller has added or removed some. To keep more would have no bound.
            if (count != used) return make();
            if (made == null || used == made.Length) Array.Resize(ref made, Math.Max(4, 2 * used));
            if (made[used] == null) made[used] = make();
            return made[used++];
        }
    }

    /// <summary>For generated code: the string that was last read at each place of one list or map.</summary>
    public struct SpareStrings
    {
        string[] last;

        public string Read(ref Reader r, int place)
        {
            if (last == null || place >= last.Length) Array.Resize(ref last, Math.Max(4, 2 * place));
            return last[place] = r.ReadString(last[place]);
        }
    }
}
