using System;
using System.IO;
using System.Text;

namespace Muster
{
    /// <summary>A GET whose answer has no body, on a connection that is used again afterwards.</summary>
    static class Http
    {
        const int MaxHead = 16 << 10;

        /// <summary>Blocks, and returns the head of the answer. It reads no byte beyond that.</summary>
        public static string Get(Stream stream, Uri host, string target, int status, string headers = "")
        {
            byte[] request = Encoding.UTF8.GetBytes($"GET {target} HTTP/1.1\r\nHost: {host.Authority}\r\n{headers}\r\n");
            stream.Write(request, 0, request.Length);
            var text = new StringBuilder();
            for (uint last = 0; last != 0x0d0a0d0a;)
            {
                int next = stream.ReadByte();
                if (next < 0 || text.Length == MaxHead) throw new IOException("it does not answer in HTTP");
                text.Append((char)next);
                last = last << 8 | (uint)next;
            }
            string head = text.ToString();
            string[] words = head.Substring(0, head.IndexOf('\r')).Split(' ');
            if (words.Length < 2 || !int.TryParse(words[1], out int got)) throw new IOException("it does not answer in HTTP");
            if (got != status) throw new IOException("it answers " + got);
            return head;
        }
    }
}
