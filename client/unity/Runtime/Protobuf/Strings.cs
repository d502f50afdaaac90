using System;
using System.Text;

namespace Muster.Protobuf
{
    // Decodes UTF-8 without making a string that is already at hand. Each thread remembers recent short
    // ones, such as type names and states, which take turns in one field.
    static class Strings
    {
        const int MaxRemembered = 96, Sets = 256, Ways = 4;

        static readonly UTF8Encoding Strict = new UTF8Encoding(false, true);

        [ThreadStatic] static string[] recent;

        public static string Decode(byte[] data, int offset, int count, string last)
        {
            if (count == 0) return "";
            if (Spells(data, offset, count, last)) return last;
            if (count > MaxRemembered) return Make(data, offset, count);

            uint hash = 2166136261; // FNV-1a
            for (int i = 0; i < count; i++) hash = unchecked((hash ^ data[offset + i]) * 16777619);
            int set = (int)((hash ^ hash >> 16) % Sets) * Ways;
            string[] known = recent ?? (recent = new string[Sets * Ways]);
            for (int i = set; i < set + Ways; i++)
            {
                if (Spells(data, offset, count, known[i])) return known[i];
            }
            string made = Make(data, offset, count);
            Array.Copy(known, set, known, set + 1, Ways - 1);
            return known[set] = made;
        }

        static string Make(byte[] data, int offset, int count)
        {
            try
            {
                return Strict.GetString(data, offset, count);
            }
            catch (ArgumentException)
            {
                throw new MalformedException("a string is not UTF-8");
            }
        }

        // Whether the bytes are the UTF-8 of text.
        static bool Spells(byte[] data, int at, int count, string text)
        {
            if (text == null || text.Length > count) return false;
            int end = at + count;
            for (int i = 0; i < text.Length; i++)
            {
                int point = text[i];
                if (char.IsSurrogate(text[i]))
                {
                    if (!char.IsSurrogatePair(text, i)) return false;
                    point = char.ConvertToUtf32(text[i], text[++i]);
                }
                int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
                int lead = more == 0 ? 0 : 0xff80 >> more & 0xff;
                if (end - at <= more || data[at++] != (lead | point >> 6 * more)) return false;
                while (more-- > 0)
                {
                    if (data[at++] != (0x80 | point >> 6 * more & 0x3f)) return false;
                }
            }
            return at == end;
        }
    }
}
