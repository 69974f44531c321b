import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.*;

/**
 * Serves H2 in Oracle mode on a loopback port, for h2_test.go. A message is a count and then so many values, each a length
 * (-1 for NULL) and its bytes. A connection's first message names its database. Each later one is a statement, the
 * count of its parameters, and their values for any number of rows. The answer is "error", a code and a message; or
 * "ok", the count of columns, each one's name, type, precision and scale, and the values. A value of a parameter or of
 * a row starts with 's' for text, or 'b' for bytes.
 */
public class Bridge {
    public static void main(String[] args) throws IOException {
        try (ServerSocket server = new ServerSocket(Integer.parseInt(args[0]), 50, InetAddress.getLoopbackAddress())) {
            while (true) {
                Socket socket = server.accept();
                new Thread(() -> serve(socket)).start();
            }
        }
    }

    static void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            var in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            var out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
            String url = "jdbc:h2:mem:" + text(read(in).get(0)) + ";MODE=Oracle;DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=60000";
            try (Connection connection = DriverManager.getConnection(url)) {
                while (true) {
                    List<byte[]> answer = new ArrayList<>();
                    try {
                        execute(connection, read(in), answer);
                    } catch (SQLException e) {
                        answer = List.of(bytes("error"), bytes(e.getErrorCode()), bytes(e.getMessage()));
                    }
                    write(out, answer);
                }
            }
        } catch (EOFException | SocketException e) {
            // The client has left.
        } catch (IOException | SQLException e) {
            e.printStackTrace();
        }
    }

    static void execute(Connection connection, List<byte[]> request, List<byte[]> answer) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(text(request.get(0)))) {
            int width = Integer.parseInt(text(request.get(1)));
            int next = 2;
            do {
                for (int i = 1; i <= width; i++) {
                    byte[] tagged = request.get(next++);
                    byte[] value = tagged == null ? null : Arrays.copyOfRange(tagged, 1, tagged.length);
                    statement.setObject(i, tagged != null && tagged[0] == 's' ? text(value) : value);
                }
                statement.execute();
            } while (next < request.size());
            ResultSet rows = statement.getResultSet();
            int columns = rows == null ? 0 : rows.getMetaData().getColumnCount();
            answer.addAll(List.of(bytes("ok"), bytes(columns)));
            for (int i = 1; i <= columns; i++) {
                ResultSetMetaData m = rows.getMetaData();
                answer.addAll(List.of(bytes(m.getColumnLabel(i)), bytes(m.getColumnTypeName(i)), bytes(m.getPrecision(i)), bytes(m.getScale(i))));
            }
            while (rows != null && rows.next()) {
                for (int i = 1; i <= columns; i++) {
                    answer.add(cell(rows, i));
                }
            }
        }
    }

    static byte[] cell(ResultSet rows, int i) throws SQLException {
        Object value = rows.getObject(i);
        if (value instanceof byte[] || value instanceof Blob) {
            var tagged = new ByteArrayOutputStream();
            tagged.write('b');
            tagged.writeBytes(rows.getBytes(i));
            return tagged.toByteArray();
        }
        if (value instanceof java.math.BigDecimal number) {
            return bytes("s" + number.stripTrailingZeros().toPlainString());
        }
        return value == null ? null : bytes("s" + rows.getString(i));
    }

    static List<byte[]> read(DataInputStream in) throws IOException {
        List<byte[]> values = new ArrayList<>();
        for (int count = in.readInt(); count > 0; count--) {
            int length = in.readInt();
            values.add(length < 0 ? null : in.readNBytes(length));
        }
        return values;
    }

    static void write(DataOutputStream out, List<byte[]> values) throws IOException {
        out.writeInt(values.size());
        for (byte[] value : values) {
            out.writeInt(value == null ? -1 : value.length);
            out.write(value == null ? new byte[0] : value);
        }
        out.flush();
    }

    static String text(byte[] value) {
        return new String(value, StandardCharsets.UTF_8);
    }

    static byte[] bytes(Object value) {
        return value.toString().getBytes(StandardCharsets.UTF_8);
    }
}
