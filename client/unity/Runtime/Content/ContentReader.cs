using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>
    /// For generated code: reads the JSON of a table or a map, value by value. Null reads as a type's zero.
    /// Anything else that does not fit throws <see cref="MalformedException"/>.
    /// </summary>
    public sealed class ContentReader
    {
        const int MaxDepth = 200;

        readonly byte[] text;
        readonly int start, end;
        int at, depth;
        bool first; // nothing has been read of the innermost array or object
        string key;

        internal ContentReader(ArraySegment<byte> json)
        {
            text = json.Array;
            start = at = json.Offset;
            end = start + json.Count;
        }

        /// <summary>Enters an object, and returns its first key or null. Read or skip each key's value.</summary>
        public string FirstKey()
        {
            if (Take("null")) return null;
            Enter('{', "an object");
            return NextKey();
        }

        /// <summary>Returns the object's next key, or null at its end.</summary>
        public string NextKey()
        {
            if (!More('}')) return key = null;
            key = Quoted();
            if (!Take(":")) throw Expected("a colon");
            return key;
        }

        public IReadOnlyList<T> ReadList<T>(Func<ContentReader, T> read)
        {
            if (Take("null")) return Array.Empty<T>();
            var items = new List<T>();
            for (Enter('[', "a list"); More(']');) items.Add(read(this));
            return items.ToArray();
        }

        public string ReadString() { return Take("null") ? "" : Quoted(); }

        public bool ReadBool()
        {
            if (Take("true")) return true;
            if (Take("false") || Take("null")) return false;
            throw Expected("true or false");
        }

        public long ReadLong()
        {
            if (Take("null")) return 0;
            if (long.TryParse(Number(), NumberStyles.AllowLeadingSign, CultureInfo.InvariantCulture, out long value)) return value;
            throw Expected("a whole number");
        }

        public double ReadDouble()
        {
            if (Take("null")) return 0;
            if (double.TryParse(Number(), NumberStyles.Float, CultureInfo.InvariantCulture, out double value) && !double.IsInfinity(value)) return value;
            throw Expected("a number");
        }

        public void Skip() { ReadAny(); }

        internal int ReadInt() { return (int)ReadWithin(int.MinValue, int.MaxValue); }

        internal uint ReadUInt() { return (uint)ReadWithin(0, uint.MaxValue); }

        internal IReadOnlyDictionary<string, object> ReadObject()
        {
            var values = new Dictionary<string, object>();
            for (string name = FirstKey(); name != null; name = NextKey()) values[name] = ReadAny();
            return values;
        }

        internal void End()
        {
            if (Peek() >= 0) throw Expected("the end");
        }

        object ReadAny()
        {
            switch (Peek())
            {
                case '{': return ReadObject();
                case '[': return ReadList(json => json.ReadAny());
                case '"': return Quoted();
                case 't': case 'f': return ReadBool();
                default: return Take("null") ? null : (object)ReadDouble();
            }
        }

        long ReadWithin(long least, long most)
        {
            long value = ReadLong();
            if (value < least || value > most) throw Expected($"a number from {least} to {most}");
            return value;
        }

        // Passes white space, and returns the next byte or -1.
        int Peek()
        {
            while (at < end && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t')) at++;
            return at < end ? text[at] : -1;
        }

        bool Take(string word)
        {
            if (Peek() != word[0] || word.Length > end - at) return false;
            for (int i = 1; i < word.Length; i++)
            {
                if (text[at + i] != word[i]) return false;
            }
            at += word.Length;
            return true;
        }

        void Enter(char bracket, string what)
        {
            if (Peek() != bracket) throw Expected(what);
            if (++depth > MaxDepth) throw new MalformedException($"values nest more than {MaxDepth} deep");
            at++;
            first = true;
        }

        bool More(char bracket)
        {
            bool wasFirst = first;
            first = false;
            if (Peek() == bracket)
            {
                at++;
                depth--;
                return false;
            }
            if (!wasFirst && !Take(",")) throw Expected("a comma");
            return true;
        }

        string Number()
        {
            Peek();
            int from = at;
            while (at < end && "0123456789+-.eE".IndexOf((char)text[at]) >= 0) at++;
            return Strings.Decode(text, from, at - from, null);
        }

        string Quoted()
        {
            if (!Take("\"")) throw Expected("text");
            StringBuilder whole = null;
            while (true)
            {
                int from = at;
                while (at < end && text[at] != '"' && text[at] != '\\') at++;
                if (at == end) throw Expected("the end of a text");
                string plain = Strings.Decode(text, from, at - from, null);
                if (text[at++] == '"') return whole == null ? plain : whole.Append(plain).ToString();
                whole = (whole ?? new StringBuilder()).Append(plain).Append(Escaped());
            }
        }

        char Escaped()
        {
            char letter = at < end ? (char)text[at++] : '\0';
            int simple = "\"\\/bfnrt".IndexOf(letter);
            if (simple >= 0) return "\"\\/\b\f\n\r\t"[simple];
            if (letter != 'u' || end - at < 4 ||
                !ushort.TryParse(Encoding.ASCII.GetString(text, at, 4), NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out ushort unit))
            {
                throw Expected("an escape");
            }
            at += 4;
            return (char)unit;
        }

        MalformedException Expected(string what)
        {
            return new MalformedException($"expected {what}{(key == null ? "" : " for " + key)}, near byte {at - start}");
        }
    }
}
